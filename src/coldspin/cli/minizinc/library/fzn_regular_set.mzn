include "fzn_regular.mzn";

predicate fzn_regular_set(
    array[int] of var int: x, int: Q, set of int: S, array[int, int] of int: d, int: q0, set of int: F
) = coldspin_regular(x, Q, min(S), array1d(d), q0, F);
