"""What each vendor's records say of a request. `registry` lists the formats."""
