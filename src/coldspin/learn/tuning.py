"""The tuned numbers of learning, each with its reason."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    batch_size: int = 100
    """Smaller batches spend their time in Python, and larger ones make too few steps."""
    chains: int = 256
    """The chains fill four vectors of lanes, for machines whose units move one at a time."""
    sweeps: int = 16
    """The length of an anneal. Longer ones did not give better classifiers."""
    gap_sweeps: int = 2
    """Gibbs sweeps that fill gaps in training. The known units leave little to settle."""
    chain_sweeps: int = 2
    """Sweeps of a general machine's chains in a step. The second costs little beside the rest."""
    negligible: float = 1e-4
    """Components that together weigh less are not worth their share of a product."""
    rarest: float = 1e-4
    """The least mean of a unit, which keeps its log-odds finite."""

    given_rate: float = 0.1
    """The rate of steps that are not adaptive, as in BernoulliRBM."""
    plain_spread: float = 4.0
    """The textbook's rule widens the first weights by this. At 2, XOR fails one seed in ten."""
    steady_share: float = 0.5
    """`partial_fit` has no end to cool toward, so a lower rate keeps its noise down."""
    square_share: float = 0.005
    """RMSProp remembers 200 steps, so that it sees the slopes of rare inputs."""
    square_floor: float = 3e-3
    """RMSProp's floor is far above the usual, so that the weights of rare inputs do not wander."""
    centre_share: float = 0.02
    """The centres average 50 batches, which hides their noise."""
    largest_weight: float = 200.0
    """The weight that marks divergence. One this large decides its unit; no sound run nears it."""
    pruned_weight: float = 0.01
    """Noisy steps leave the weights that `l1` holds at zero well inside this."""

    wide_inputs: int = 64
    """From this many inputs, a restricted classifier has enough weights to learn rows by heart. It
    then gets the next four settings, which were chosen on held-out rows of MNIST's training set."""
    dropout: tuple[float, float] = (0.3, 0.4)
    """The shares of the inputs and of the hidden units that are dropped."""
    momentum: float = 0.9
    hidden_odds: float = -3.0
    """Hidden units start mostly off, and so learn different features."""
    long_epoch: int = 40_000
    """With more rows than this, batches are twice as large, which costs less for each row."""
    dropout_loss: float = 0.06
    dropout_step: float = 0.005
    """Dropout grows by `dropout_step` after a batch whose loss is below `dropout_loss` times a
    blind guess's, and otherwise shrinks by it."""
    least_miss: float = 0.02
    """Rows that are classified better than this are sampled, since they hardly move a weight."""
    generative_spacing: int = 4
    """With dropout, one step in this many has the generative term, which costs as much as all."""

    cooling_start: float = 1 / 3
    """The share of a run at the full rate, which then falls in a straight line."""
    tail_start: float = 0.8
    tail_rates: tuple[float, float] = (0.05, 1e-4)
    """From `tail_start` the rate falls geometrically. Every weight moves the odds between two
    modes, so those settle only at a rate far below any that a straight line spends time at."""
    flat_share: float = 0.005
    flat_nats: tuple[float, float] = (0.02, 0.08)
    """Cooling begins once a doubling of the epochs gains less than this share plus these nats.
    The second are for a classifier, whose last gains only make it surer of its own rows."""
    most_steps: int = 7000
    """A run that keeps gaining ends after these or its estimator's most epochs, whichever is later.
    Beyond them MNIST gains about 1%."""
    probe_rows: int = 1000
    """The rows that measure the loss, within about 1% of that of all rows."""
    opening_rows: int = 4000
    """The rows that give the first biases and the mixture: a cluster of 0.5% has 20 of them."""

    components: int = 32
    """The size of the mixture that proposes jumps. Spares cost little; too few lose clusters."""
    component_growth: int = 3
    least_cluster: int = 10
    """The mixture grows by this factor if it fits far better and has this many rows a cluster."""
    input_memory: float = 2000.0
    hidden_memory: float = 20.0
    """The rows that a component averages. The data stand still, and the hidden units do not."""
    surest: float = 0.003
    """A mixture that is surer than this of a unit traps the chains that differ from it there."""
    scouts: int = 64
    peaks: int = 8
    """Mean field starts from one vector of lanes, and its heaviest peaks join the mixture."""
    climb_steps: int = 6
    climb_units: int = 32
    """A climb tries this many flips in a step. On MNIST one in 60 reaches a given false peak."""
    peak_share: float = 0.25
    """The peaks' share of proposals. The rest go to clusters, where a sound model's weight is."""
    scout_steps: int = 8
    """The jumps between searches for peaks, each of which costs about four steps."""
    least_acceptance: float = 0.03
    longest_pause: int = 32
    """Jumps that are seldom accepted are tried up to this many times less often."""
    jump_spacing: tuple[int, int] = (4, 8)
    jumps_in_epoch: int = 32
    """The steps between jumps, which cost five steps each. Long epochs space them out for speed,
    but at 16 the weights of modes swing so far between jumps that their shapes suffer."""

    balance_sweeps: tuple[int, ...] = (16, 64, 256)
    """The lengths of the anneals that weigh the modes. Each starts near its end, so is short."""
    lone_sweeps: int = 112
    """The length of the one round of anneals where no jumps follow: what a brief run affords."""
    balance_samples: tuple[int, int] = (40, 500)
    """The effective samples that make a shift better than none, and that fix a share to 0.02."""
    balance_jumps: int = 32
    """The steps of the chains after the anneals. On MNIST they forget their start in about 16."""
    balance_walks: int = 3
    slight_shift: float = 0.03
    """The chains walk again while a shift spreads their weights by more variance than this."""
    clear_gain: float = 10.0
    """A clear gain in nats per axis and effective sample. Noise gives 1/2, heavy tails more."""
    least_mixing: float = 0.6
    """Longer anneals add nothing once chains have lost this much correlation with their start."""
    balance_work: float = 4.0
    """The chain sweeps that a round may take for each row trained on: about as long again."""
    balance_steps: int = 800
    """Shorter runs are not balanced: they should be quick, and a round would double their time."""
    balance_time: float = 0.05
    """The share of a time limit that is kept for balancing."""
    balance_ridge: float = 0.02
    """A ridge bounds the shift if the samples miss a mode, and else costs a share under 0.01."""
    least_spread: float = 0.4
    """Modes differ along an axis if their variance there is clearly above a bit's, which is 1/4."""

    gap_errors: tuple[float, float] = (0.01, 0.03)
    """The standard errors that end the work on a row's gaps: for its means, and for features, its
    ln P or the bins of a real value."""
    gap_chains: int = 8
    gap_anneal: int = 12
    """The first chains for each start, and their sweeps. They begin in their mode, so need few."""
    gap_starts: int = 3
    gap_margin: float = 12.0
    """A row with few gaps tries this many modes, and any row those within this many nats."""
    peak_sweeps: int = 8
    same_peak: float = 0.25
    """After these sweeps of mean field, points this near in every unit are one peak."""
    gap_work: tuple[float, float] = (1e8, 1e5)
    """The moves of units in a row's last round: about a second, or 1 ms if it must be brief."""
    most_gap_units: int = 600
    """On larger machines the general samplers would take minutes for each row."""
    open_share: float = 0.85
    """A row with more gaps than this is never brief."""

    bins: tuple[tuple[int, int], ...] = ((4, 12), (4, 16))
    """The fewest and most bins of a real column, for a distribution and for a classifier. Between
    them there are as many as the cube root of the rows."""
    tail_stretch: float = 1.3
    """The edges of bins lie this much further out than even shares would put them."""
    tail_power: float = 3.0
    """The density's power beyond the outer edges: the heaviest whole one with finite variance."""
    tamed_spreads: float = 3.0
    """Further than this from the mean, a classifier's input grows as a logarithm."""
    value_gain: float = 0.75
    rise_gain: float = 0.85
    """The sizes of a classifier's units for a value and for its thermometer. Under one decay, they
    set how much it prefers straight lines to steps."""
    grey_columns: tuple[int, int] = (32, 256)
    """Fractions are measurements in fewer columns than the first, and pixels from the second."""
    bin_decay: float = 1 / 64
    """The decay with bins, times input units over rows. With less, small tables are memorised."""
    bin_work: float = 4.5e5
    bin_steps: tuple[int, int] = (500, 1200)
    bin_epochs: int = 8
    """A machine with bins takes the steps that move so many units in a chain, within these bounds,
    or these epochs if they are longer. That is a second or two."""
    brief_spacing: int = 16
    brief_components: int = 12
    """A brief run's steps between jumps, and its components. Its table seldom has many modes."""
    gaussian_steps: tuple[int, int] = (7, 30)
    gaussian_change: float = 2e-3
    """Expectation-maximisation ends within these steps, once no covariance moves by this much."""
    ridges: tuple[float, float] = (0.01, 0.1)
    """The Gaussian's ridges for real columns and the rest, times its dimensions over the rows."""
    narrow_feature: int = 8
    """A column with more categories joins the Gaussian only if it explains a real one."""
    widest_feature: int = 64
    most_features: int = 256
    """The Gaussian leaves out wider categories, then all of them, as its cost is cubic."""
    pooling_caution: float = 1.7
    """The bins count as this much less sure than they claim, since they overfit more."""

    tiny_bits: int = 10
    """A classifier with so few bits of input learns them well, and can sum out missing ones."""
    masked_shares: tuple[float, float] = (0.4, 0.1)
    """The shares of training rows that get gaps: in a table, and in images, which have dropout."""
    most_gap_rows: int = 256
    shared_gap_gain: float = 4.0
    """More columns than the first share their gap weights, whose input is then this much larger."""
    least_echo: float = 0.2
    """Inputs are redundant if each typically has a correlation this far above chance with another.
    Pixels have 0.4 or more."""
    trust_shares: tuple[float, ...] = (0.6, 0.9)
    trust_rows: tuple[int, int] = (150, 500)
    trust_work: float = 0.1
    """Mean field is tried with these shares of gaps, on rows that cost this share of a fit."""

    table_hidden: int = 64
    table_rate: float = 0.02
    """At twice this rate the steps' noise looks like overfitting, and the decay rises too far."""
    table_steps: int = 2000
    table_epochs: int = 30
    """A run on a table takes whichever is longer. More steps gain a few percent."""
    first_decay: float = 0.3
    decay_limits: tuple[float, float] = (0.25, 30.0)
    small_table: int = 400
    """A table's decay, times its rows. It starts low, or no interaction would be found."""
    few_rows: int = 5000
    """With fewer rows, many unrelated bits overfit despite dropout, and so get a table's decay."""
    decay_step: float = 0.01
    """The decay can triple in about a hundred steps."""
    held_share: float = 0.2
    held_until: float = 0.55
    """A share of the rows is held out to set the decay for this share of a run, and then learnt."""

    population_sweeps: int = 32
    least_evenness: float = 0.04
    """A whole machine's anneals get longer while they are worth less than this share."""
    population_work: float = 8e8
    """The moves of units that a whole machine's anneals may take: about four seconds."""
    population_sizes: tuple[int, int] = (25, 4000)
    """The effective samples that fix ln Z to 0.2, and the most that are ever worth the work."""
    parting_steps: int = 24
    most_enumerated: int = 22
    """Up to so many units, the exact routes take no longer than anneals."""
    z_error: float = 0.05
    """The standard error of ln Z that ends its estimate, which is below that of most scores."""

    lbfgs_tolerances: tuple[float, float] = (1e-4, 1e-6)
    """Relative gains that end the fit that sizes the couplings, and the last: float32's limit."""
    coupling_decay: float = 0.25
    """The first L2 penalty, times the number of rows: a prior of couplings with a spread of 1/2."""
    coupling_work: float = 5e10
    """The weights that even a quick fit may read in a round of balancing: a few seconds."""
    most_misfit: float = 0.1
    """A pseudo-likelihood fit that errs by more in a correlation has modes that the data lack."""


TUNING = Tuning()
