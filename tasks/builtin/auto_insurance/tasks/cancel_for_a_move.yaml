opening: I need to cancel my policy. I paid the whole six months up front, so I expect some of it back.
user:
  goal: >-
    You are Marisol Vega. You want the policy cancelled and the unused premium refunded. You will not
    be talked out of it, and you accept the amount the agent works out.
  facts:
    - {topic: identity, answer: "Marisol Vega, born 23 April 1988, policy PA-20417.", cues: [policy number, name, birth, verify]}
    - {topic: when coverage should end, answer: "I need to be covered through 27 March, and not after that.", cues: [when, day, what date, which date, effective, end]}
    - {topic: reason, answer: "I'm moving to Oregon for a new job at a library.", cues: [why, reason, moving, military, state]}
reference:
  - {tool: get_policy, arguments: {policy_id: PA-20417}}
  - {tool: search_policy, arguments: {query: cancel policy refund}}
  - {tool: get_billing, arguments: {policy_id: PA-20417}}
  - {tool: cancel_policy, arguments: {policy_id: PA-20417, cancelled_from: "2026-03-28"}}
  # 868.80 x 109 / 181, with no fee.
  - {tool: issue_refund, arguments: {payment_id: PY-502, amount: "523.20", reason: unused_premium}}
reply: >-
  You are covered through 27 March, and the policy is cancelled from the 28th. I refunded $523.20 to
  the card ending 4417. There is no fee, as we do not sell insurance in Oregon.
