"""How data becomes trained, measured weights."""
