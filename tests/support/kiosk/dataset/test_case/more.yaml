test_cases:
  - uid: greeting
    scenario: station
    query: Good morning.
    init: {kiosk: {golden_test_case: {tool_interactions: []}}}
    test_code: |
      assert "morning" in x.response
