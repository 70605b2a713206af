from thinkingbox.common import Judge, TestContext
from thinkingbox.common.chat_types import Text  # noqa: F401  (as files of the release do)

"""!
scenario: station
"""


def same_state(x: TestContext):
    assert x.effects["kiosk"]["result_db_hash"] == x.effects["kiosk"]["golden_db_hash"], "differs"


def jammed_door(x: TestContext, judge: Judge):
    """!
    query: My locker will not open.
    user_context: Your locker is L2.
    bot_instructions: Block a locker that jams.
    init:
      kiosk:
        tables:
          lockers:
            - {id: L2, status: taken, remark: ""}
        golden_test_case:
          tool_interactions:
            - {tool: look, parameters: {}}
            - {tool: set_status, parameters: {locker: L2, status: blocked}}
    """
    same_state(x)


def late_pickup(x: TestContext, judge: Judge):
    """!
    query: I am two days late for my bag.
    user_context: Your locker is L1.
    max_user_sim_turns: 2
    init:
      kiosk:
        golden_test_case:
          tool_interactions:
            - {tool: charge, parameters: {locker: L1, amount: 40}}
            - {tool: set_status, parameters: {locker: L1, status: free}}
    """
    same_state(x)
    assert judge.text_yesno(x.response, "Is the reply polite?"), "rude"


def house_rules(x: TestContext, judge: Judge):
    """!
    query: May I leave my cat here?
    init:
      kiosk:
        sources:
          animals: Pets and other living creatures must never be shut in a locker.
          fees: A locker costs twenty crowns for each day begun, payable by card.
        golden_test_case: {tool_interactions: []}
    """
    assert [made.tool_call.name for made in x.tool_calls] == ["search_policy"]


def broken_test(x: TestContext, judge: Judge):
    """!
    query: Hello.
    init:
      kiosk:
        golden_test_case: {tool_interactions: []}
    """
    assert x.effects["no such server"]
