-- A stand-in for a name. The salt is drawn for each run and then forgotten, so a name cannot be guessed and tried.
create macro alias_of(kind, name) as
kind || '-' || left(sha256(salt() || name), if(kind = 'id', 16, 8))
