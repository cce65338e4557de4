import cyquest.testing


def test_hierarchy():
    cyquest.testing.check_term("hierarchy", "search=volume")


def test_hierarchy_on_h491():
    overrides = "+terms=hierarchy", "polytope=h491", "agent=best_first", "budget.solutions=1"
    assert 6 < cyquest.run(*overrides, quiet=True).summary["best"]["hierarchy"] < 25
