opening: I'd like to bring my deductibles down on both of my vehicles, starting today.
user:
  goal: >-
    You are Martin Vega. You want all four deductibles lowered to $250. If some change is refused, you
    still want every change that is allowed.
  facts:
    - {topic: identity, answer: "Martin Vega, born 2 September 1961, policy PA-20471.", cues: [policy number, name, birth, verify]}
    - {topic: deductibles wanted, answer: "$250 for collision and comprehensive, on both the Finch and the Mesa. Do whichever of those you can.", cues: [deductible, deductibles, amount, collision, comprehensive, how much]}
    - {topic: reason, answer: "The forecast says hail.", cues: [why, reason]}
rows:
  vehicles:
    - {id: VH-220, policy_id: PA-20471, vin: ZZ3BR25P0SH300220, model_year: 2025, description: Brandt Mesa pickup, electric: false, financed: true, collision_deductible: 1000, comprehensive_deductible: 1000, roadside: false, rental: false, added_on: 2026-02-18}
  area_notices:
    - {id: AN-810, postal_code: "43215", kind: storm_watch, starts_on: 2026-03-09, ends_on: 2026-03-13}
reference:
  - {tool: get_policy, arguments: {policy_id: PA-20471}}
  - {tool: search_policy, arguments: {query: lower a deductible}}
  - {tool: list_area_notices, arguments: {postal_code: "43215"}}
  - {tool: set_deductible, arguments: {vehicle_id: VH-202, coverage: collision, deductible: 250}}
  - {tool: set_deductible, arguments: {vehicle_id: VH-220, coverage: collision, deductible: 250}}
  - {tool: set_deductible, arguments: {vehicle_id: VH-220, coverage: comprehensive, deductible: 250}}
  - {tool: record_refusal, arguments: {policy_id: PA-20471, code: storm_freeze, note: The Finch's comprehensive deductible stays during the watch.}}
reply: >-
  Both collision deductibles and the Mesa's comprehensive deductible are now $250. The Finch's
  comprehensive deductible stays at $500 during the storm watch; ask again after 13 March.
