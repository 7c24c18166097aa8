"""One member's turn: what it is told, its model calls, its tool calls and their approvals."""
