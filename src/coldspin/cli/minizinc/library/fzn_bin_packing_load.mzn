predicate coldspin_bin_loads(array[int] of var int: load, int: first, array[int] of var int: bin, array[int] of int: w);

predicate fzn_bin_packing_load(array[int] of var int: load, array[int] of var int: bin, array[int] of int: w) =
    if length(load) = 0 then length(bin) = 0
    else forall(b in load)(b in 0..sum(w)) /\ coldspin_bin_loads(load, min(index_set(load)), bin, w) endif;
