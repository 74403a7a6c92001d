def close(order: dict, prices: list[int]) -> None:
    order["total_cents"] = sum(prices)
