system_instructions: Serve the traveller, and end with <DONE>.
builtin_tools:
  - name: call_security
    is_end_turn: true
    description: Ends the conversation.
    input_schema: {type: object, properties: {}}
