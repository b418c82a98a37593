-- USD for some tokens at a rate per million. `* 0.000001` stays exact, where `/` would give a float.
create macro usd(tokens, rate) as tokens::bigint * (rate * 0.000001)
