predicate coldspin_regular(array[int] of var int: x, int: Q, int: first, array[int] of int: d, int: q0, set of int: F);

predicate fzn_regular(array[int] of var int: x, int: Q, int: S, array[int, int] of int: d, int: q0, set of int: F) =
    coldspin_regular(x, Q, 1, array1d(d), q0, F);
