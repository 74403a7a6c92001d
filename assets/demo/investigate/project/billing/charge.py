def charge(order: dict) -> dict:
    return {"order": order["id"], "cents": order["total_cents"]}
