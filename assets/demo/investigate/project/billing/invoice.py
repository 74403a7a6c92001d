from .ledger import ROWS


def render(order: dict) -> str:
    return f"Due: {ROWS[order['id']] / 100:.2f}"
