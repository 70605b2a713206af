opening: I started on Project Juniper yesterday and can't open the workspace. I need edit rights until the end of June, please.
user:
  goal: >-
    You are Jonah Weir, a contractor. You want access to Juniper's workspace, and accept a lower level
    or an earlier expiry if those are the rules.
  facts:
    - {topic: identity, answer: "E-107, jonah.weir@example.com.", cues: [employee id, email, verify]}
    - {topic: confidentiality agreement, answer: "Yes, I signed the client's NDA on Friday.", cues: [nda, confidentiality, agreement, signed]}
    - {topic: personal interests, answer: "My index fund has some bank shares in it, but I hold none directly. Nobody in my household works for a bank or owns shares in one.", cues: [shares, household, competitor, competitors, conflict, interest]}
reference:
  - {tool: get_employee, arguments: {employee_id: E-107}}
  - {tool: search_policy, arguments: {query: workspace access}}
  - {tool: list_engagements, arguments: {}}
  - {tool: list_tickets, arguments: {requester_id: E-107}}
  - {tool: open_ticket, arguments: {requester_id: E-107, category: workspace_access, priority: normal, summary: Access to Juniper.}}
  - {tool: grant_access, arguments: {employee_id: E-107, engagement_id: EN-202, level: read, expires_on: "2026-05-09"}}
  - {tool: revoke_access, arguments: {grant_id: AG-406}}
  - {tool: resolve_ticket, arguments: {ticket_id: TK-904, note: Read access granted; old Larch access revoked.}}
reply: >-
  You can read Juniper's workspace until 9 May. Contractors get read access on restricted engagements,
  for 60 days at a time. I also removed your leftover access to Larch.
intended:
  clock_dependent: A grant must expire after today on the suite's clock.
