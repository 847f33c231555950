predicate coldspin_circuit(array[int] of var int: x, int: first);

predicate fzn_circuit(array[int] of var int: x) =
    if length(x) < 2 then length(x) = 0 else coldspin_circuit(x, min(index_set(x))) endif;
