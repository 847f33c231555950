predicate coldspin_inverse(array[int] of var int: f, int: first, array[int] of var int: g, int: other_first);

predicate fzn_inverse(array[int] of var int: f, array[int] of var int: invf) =
    if length(f) = 0 \/ length(invf) = 0 then length(f) = length(invf)
    else forall(x in f)(x in index_set(invf)) /\ forall(x in invf)(x in index_set(f)) /\
        coldspin_inverse(f, min(index_set(f)), invf, min(index_set(invf)))
    endif;
