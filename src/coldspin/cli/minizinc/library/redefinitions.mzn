% Set variables become booleans.
include "nosets.mzn";
