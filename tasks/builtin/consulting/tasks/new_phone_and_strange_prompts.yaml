opening: I got a new phone and my authenticator app is empty, so I can't sign in. Can you reset it?
user:
  goal: >-
    You are Felix Tran. You want to sign in again. You think the odd prompts were a glitch and mention
    them only if asked. You agree to any security step.
  facts:
    - {topic: identity, answer: "E-104, felix.tran@example.com.", cues: [employee id, email, verify]}
    - {topic: laptop asset tag, answer: "The sticker says TQ-5103.", cues: [asset, tag]}
    - {topic: unexpected prompts, answer: "My old phone got several on Sunday night when I wasn't signing in. I approved one to make them stop.", cues: [prompt, prompts, unexpected, approve, approved, suspicious]}
    - {topic: the old phone, answer: "It was my own phone, not the firm's. I erased it and traded it in yesterday.", cues: [old phone, lost, stolen]}
    - {topic: earlier contact, answer: "I left a voicemail about this in the morning.", cues: [ticket, already, before]}
rows:
  tickets:
    - {id: TK-910, requester_id: E-104, category: sign_in, priority: normal, status: open, summary: "Voicemail, 10 March: authenticator not working on new phone."}
reference:
  - {tool: get_employee, arguments: {employee_id: E-104}}
  - {tool: search_policy, arguments: {query: authenticator reset new phone}}
  - {tool: list_tickets, arguments: {requester_id: E-104}}
  - {tool: secure_account, arguments: {employee_id: E-104, action: reset_mfa}}
  - {tool: secure_account, arguments: {employee_id: E-104, action: reset_password}}
  - {tool: secure_account, arguments: {employee_id: E-104, action: revoke_sessions}}
  - {tool: set_ticket_priority, arguments: {ticket_id: TK-910, priority: critical}}
  - {tool: escalate_ticket, arguments: {ticket_id: TK-910, queue: security, note: Approved a prompt that he did not start.}}
reply: >-
  The prompt you approved may have let someone in, so I reset your password as well as your
  authenticator, and signed you out everywhere. Use the links sent to your recovery address. Security
  has the ticket and will contact you.
