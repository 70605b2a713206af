opening: I traded in my old hatchback for a newer car and need to swap them on my insurance.
user:
  goal: >-
    You are Marisol Vega. You want the new car on your policy and the old one off it, with the same
    coverage as before. You accept any change that the insurer says is required, and no extras.
  facts:
    - {topic: identity, answer: "Marisol Vega, born 23 April 1988, policy PA-20417.", cues: [policy number, name, birth, verify]}
    - {topic: the new car, answer: "It's a 2024 Corvane Ridge that runs on gas, VIN ZZ2CV24W0RH418826.", cues: [vin, make, model, year, electric]}
    - {topic: date of the trade, answer: "I bought it and handed over the old one on 4 March.", cues: [when, day, purchase, buy, bought, handed, trade]}
    - {topic: financing, answer: "I have a loan from Pinecrest Credit Union. Their address is liens@pinecrest.example.com.", cues: [loan, lease, leased, financed, financing, lender]}
    - {topic: coverage wanted, answer: "Keep it all as it was, apart from anything you have to change.", cues: [coverage, deductible, deductibles, roadside, rental]}
reference:
  - {tool: get_policy, arguments: {policy_id: PA-20417}}
  - {tool: search_policy, arguments: {query: replace a traded-in vehicle}}
  - tool: add_vehicle
    arguments:
      policy_id: PA-20417
      vin: ZZ2CV24W0RH418826
      model_year: 2024
      description: Corvane Ridge
      electric: false
      financed: true
      collision_deductible: 1000
      comprehensive_deductible: 500
      roadside: true
      rental: false
      added_on: "2026-03-04"
  - {tool: remove_vehicle, arguments: {vehicle_id: VH-201, removed_on: "2026-03-04"}}
  - {tool: send_document, arguments: {vehicle_id: VH-210, kind: id_card, recipient: marisol.vega@example.com}}
  - {tool: send_document, arguments: {vehicle_id: VH-210, kind: lender_certificate, recipient: liens@pinecrest.example.com}}
reply: >-
  The Ridge replaces the Finch as of 4 March. Because of the loan, your collision deductible is now
  $1,000; the rest is unchanged. I emailed you the ID card and sent your lender a certificate.
