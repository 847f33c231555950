"""Finding tasks in a graph: their start times, their order and the resources that they share."""
