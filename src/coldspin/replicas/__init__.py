"""What the engines share: sets of states behind one interface, and ways to cool and breed them."""
