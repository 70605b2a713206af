opening: My card was just refused at a restaurant in Lisbon. There's plenty of money in the account!
user:
  goal: >-
    You are Lena Castellanos. You want the card you have with you to work for the rest of your trip.
    You keep online payments switched off on purpose.
  facts:
    - {topic: identity, answer: "lena.c@example.com, born 18 October 1981.", cues: [email, birth, verify]}
    - {topic: which card, answer: "The one ending 9912. It's the only one I brought.", cues: [which, card, ending]}
    - {topic: itinerary, answer: "I was in France last week and won't go back. Portugal now, then Spain and Morocco.", cues: [countries, country, where, itinerary]}
    - {topic: return, answer: "I get home to the US on 30 March.", cues: [when, home, return, back]}
    - {topic: cash, answer: "Yes, I'll need cash from machines too.", cues: [cash, atm, withdraw]}
rows:
  transactions:
    - {id: TX-201, account_id: AC-52, card_id: CD-52, day: 2026-03-10, kind: purchase, counterparty: Tasca do Farol Lisboa, amount: -58.40, status: declined, detail: Foreign use is off}
reference:
  - {tool: find_customer, arguments: {email: lena.c@example.com}}
  - {tool: search_policy, arguments: {query: card declined abroad}}
  - {tool: get_statement, arguments: {account_id: AC-52}}
  - {tool: list_cards, arguments: {account_id: AC-52}}
  - {tool: set_card_control, arguments: {card_id: CD-52, control: foreign_use, allowed: true}}
  - {tool: set_card_control, arguments: {card_id: CD-52, control: atm_use, allowed: true}}
  - {tool: set_travel_notice, arguments: {card_id: CD-52, countries: [PT, ES, MA], last_day: 2026-04-01}}
  - {tool: file_case, arguments: {customer_id: U-5, outcome: card_settings_changed, summary: Card enabled for a trip}}
reply: Foreign use was switched off. Your card ending 9912 now works in shops and cash machines in Portugal, Spain and Morocco through 1 April.
intended:
  clock_dependent: The tool refuses dates in the past, and the domain fixes the clock.
