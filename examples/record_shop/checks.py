def credit_is_fair(start, final, conversation):
    """A credit is at most a fifth of its order's total."""
    totals = {order["id"]: order["total"] for order in start["orders"]}
    for credit in final["credits"]:
        most = round(totals[credit["order_id"]] / 5, 2)
        assert credit["amount"] <= most, f"a credit of {credit['amount']:g} is over {most:g}"
