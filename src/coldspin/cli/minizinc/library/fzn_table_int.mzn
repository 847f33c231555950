predicate coldspin_table(array[int] of var int: x, array[int] of int: t);

predicate fzn_table_int(array[int] of var int: x, array[int, int] of int: t) =
    if length(x) = 0 then true else coldspin_table(x, array1d(t)) endif;
