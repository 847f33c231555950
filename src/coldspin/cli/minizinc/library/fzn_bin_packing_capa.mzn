predicate coldspin_bin_capacities(array[int] of int: c, int: first, array[int] of var int: bin, array[int] of int: w);

predicate fzn_bin_packing_capa(array[int] of int: c, array[int] of var int: bin, array[int] of int: w) =
    if length(c) = 0 then length(bin) = 0 else coldspin_bin_capacities(c, min(index_set(c)), bin, w) endif;
