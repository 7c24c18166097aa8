"""Files that people upload to a conversation, an agent or a team."""
