include "fzn_bin_packing_capa.mzn";

predicate fzn_bin_packing(int: c, array[int] of var int: bin, array[int] of int: w) =
    if length(bin) = 0 then true
    else coldspin_bin_capacities([c | b in lb_array(bin)..ub_array(bin)], lb_array(bin), bin, w) endif;
