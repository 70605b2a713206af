import pytest

from twentyfold.tasks.native.check_files import DomainCode


@pytest.mark.parametrize(
    ("tools", "only_grading"),
    [
        ("checks = 1", {"checks.py"}),
        ("class A:\n  def f(self):\n    from . import checks", set()),
        ("try: pass\nexcept ImportError: from . import checks", set()),
        ("for _ in (): pass\nelse: from . import checks", set()),
        ("match 1:\n  case 1: from . import checks", set()),
    ],
)
def test_a_check_that_the_tools_import_at_any_depth_shapes_trials(tmp_path, tools, only_grading):
    (tmp_path / "tools.py").write_text(tools)
    (tmp_path / "checks.py").write_text("def rule(start, final, conversation): pass")
    assert DomainCode(tmp_path, ["tools.py", "checks.py"]).only_grading([], None) == only_grading
