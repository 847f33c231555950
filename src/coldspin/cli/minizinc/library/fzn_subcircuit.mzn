predicate coldspin_subcircuit(array[int] of var int: x, int: first);

predicate fzn_subcircuit(array[int] of var int: x) =
    if length(x) < 2 then forall(i in index_set(x))(x[i] = i) else coldspin_subcircuit(x, min(index_set(x))) endif;
