ROWS: dict[int, int] = {}


def cache_row(order: dict) -> None:
    dollars = order["total_cents"] / 100
    ROWS[order["id"]] = int(dollars * 100)
