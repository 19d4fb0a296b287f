/*
 * One fleet step, three hosts and two operators. docs/internals/proof.md says what is
 * checked, and check.sh runs it.
 *
 * turn.pml justifies what is taken for granted here: a reading of a turn and its
 * locks is of one instant, or else the turn after it cannot be taken.
 *
 * Sets of hosts and of attempts are bit masks. Each WITHOUT_ name removes a safeguard.
 */

#define FIRST 3 /* one operator's inventory: hosts 0 and 1 */

#ifdef SHARE_TWO
#define SECOND 7                     /* the other's: all three */
#define LOSABLE 3                    /* either of the shared hosts */
#define PREFERRED (me == 0 -> 1 : 4) /* the first makes its attempts on host 0, and the second on host 2 */
#define LATE_NOTES false
#else
#define SECOND 6  /* the other's: hosts 1 and 2 */
#define LOSABLE 1 /* host 0. Host 2 is its mirror image, and the only shared host must keep its ledger */
#define PREFERRED ALL
#define LATE_NOTES (!RESTORED)
#endif

/* With RESTORES, the host that would lose its disk gets back a copy instead, made before the step began there. */
#if defined(RESTORES) || defined(WITHOUT_SAME_BOOT)
#define RESTORED true
#else
#define RESTORED false
#endif

#define ATTEMPTS 2 /* before faults cease */

#define ALL 7
#define BIT(n) (1 << (n))
#define HAS(set, n) (((set) & BIT(n)) != 0)
#define UP(h) (!HAS(gone, h))

/* What a host's runner is doing. Only with Over is its last turn not alive. */
mtype = { Over, Starting, Running, Locking, Barring, Cancelling, Succeeded, Failed };

/* Where an operator's run is. */
mtype = { Idle, Inspecting, TakingOver, TakenOver, Noting, ReadingTurn, ReadingNotes, TakingTurn, Waiting, Spreading };

typedef Host {
	/* The ledger. Failed and cancelled notes mean the same, so both are "ended". */
	byte here, begun, barred, ended;
	bool finished, lock;
	bool open;    /* the last turn began the step, and has no result */
	byte doubted; /* the attempts that were noted here in an earlier boot, and of whose start it has no record */

	mtype runner = Over;
	byte attempt;            /* the one that the runner is working on */
	byte late_bar, late_end; /* notes that a dead runner's child may yet link */
};
Host host[3];

byte gone;        /* hosts that are lost, and left out of later runs */
byte attempts;    /* how many have been made */
byte current[2];  /* for each operator, the hosts where the turn that it read is over, and still the last */
byte awaited[2];  /* the attempt whose result it is waiting for */
mtype result[2];
mtype phase[2] = Idle;

/* The truth, which the protocol never reads. */
bool succeeded;
byte unknown; /* attempts that have started, and whose failure nobody has recorded */
bool mishap;  /* there has been a late note or a lost disk: only one is allowed */

/* Faults may cease at any point. The operators then run by turns, and every host must get past the step. */
#define CALM_RUNS 8 /* a take-over or a resolve counts as a run */
bool calm;
byte calm_runs;

#define SETTLED(h) (host[h].runner == Over && !host[h].open)
#define QUIET (phase[0] == Idle && phase[1] == Idle && SETTLED(0) && SETTLED(1) && SETTLED(2))
#define ALL_PAST ((host[0].lock || !UP(0)) && (host[1].lock || !UP(1)) && (host[2].lock || !UP(2)))

inline pick(n, set) {
	if
	:: HAS(set, 0) -> n = 0
	:: HAS(set, 1) -> n = 1
	:: HAS(set, 2) -> n = 2
	:: HAS(set, 3) -> n = 3 /* only attempts go so high */
	fi
}

inline take_turn(n) {
	current[0] = current[0] & ~BIT(n);
	current[1] = current[1] & ~BIT(n)
}

/* An ending outweighs these other notes, so states that differ only in them are made one. */
inline note_ending(n, set) {
	host[n].ended = host[n].ended | (set);
	host[n].begun = host[n].begun & ~(set);
	host[n].barred = host[n].barred & ~(set)
}

inline end_turn(n) {
	host[n].runner = Over;
	host[n].attempt = 0
}

inline reply(what) {
	if
	:: awaited[0] == host[h].attempt -> result[0] = what
	:: awaited[1] == host[h].attempt -> result[1] = what
	:: else
	fi
}

/* A host's runners, one after another. They outlive the operator who started them. */
active [3] proctype runners() {
	byte h = _pid;
end:
	do
	:: d_step { host[h].runner == Starting ->
		assert(!succeeded && !unknown);
		unknown = host[h].attempt;
		host[h].open = true;
		host[h].runner = Running
	}
	:: d_step { host[h].runner == Running -> succeeded = true; host[h].runner = Locking }
	:: d_step { host[h].runner == Running && !calm -> unknown = 0; host[h].open = false; reply(Failed); end_turn(h) }
	:: d_step { host[h].runner == Locking -> host[h].lock = true; host[h].open = false; reply(Succeeded); end_turn(h) }

	:: d_step { host[h].runner == Barring -> host[h].barred = host[h].barred | host[h].attempt & ~host[h].ended; host[h].runner = Cancelling }
	:: d_step { host[h].runner == Cancelling -> note_ending(h, host[h].attempt); end_turn(h) }

	/* The runner, the step or the whole host is killed. */
	:: d_step { host[h].runner != Over && !calm -> end_turn(h) }
	/* The runner alone is killed, while a child of it is linking a note. */
	:: d_step { host[h].runner == Barring && LATE_NOTES && !calm && !mishap -> mishap = true; host[h].late_bar = host[h].attempt; end_turn(h) }
	:: d_step { host[h].runner == Cancelling && LATE_NOTES && !calm && !mishap -> mishap = true; host[h].late_end = host[h].attempt; end_turn(h) }
	:: d_step { host[h].late_bar -> host[h].barred = host[h].barred | host[h].late_bar & ~host[h].ended; host[h].late_bar = 0 }
	:: d_step { host[h].late_end -> note_ending(h, host[h].late_end); host[h].late_end = 0 }

	/* sub resolve, by someone who has looked at the host. */
	:: d_step { host[h].runner == Over && host[h].open ->
		take_turn(h);
		host[h].open = false;
		host[h].lock = succeeded;
		unknown = 0
	}

	/* The host loses its disk, and is either rebuilt or gone. */
	:: atomic { HAS(LOSABLE, h) && !RESTORED && !mishap && !calm ->
		mishap = true;
		host[h].here = 0; host[h].begun = 0; host[h].barred = 0; host[h].ended = 0;
		host[h].finished = false; host[h].lock = false; host[h].open = false;
		host[h].late_bar = 0; host[h].late_end = 0;
		end_turn(h);
#ifdef WITHOUT_SAME_LEDGER
		current[0] = current[0] | BIT(h); /* in a blank ledger, any turn is free */
#else
		take_turn(h);
#endif
		if
		:: gone = BIT(h)
		:: skip
		fi
	}

	/* The host boots from a copy that has its notes of the attempts, and nothing of what came of the open ones. */
	:: d_step { HAS(LOSABLE, h) && RESTORED && !mishap && !calm ->
		mishap = true;
		host[h].finished = false; host[h].lock = false; host[h].open = false;
#ifndef WITHOUT_SAME_BOOT
		host[h].doubted = host[h].here & ~host[h].barred;
#endif
		end_turn(h);
		take_turn(h)
	}
	od
}

/* The union of one field over a set of hosts. */
#define ANY(set, field) ((HAS(set, 0) -> host[0].field : 0) | (HAS(set, 1) -> host[1].field : 0) | (HAS(set, 2) -> host[2].field : 0))

#define INVENTORY ((me == 0 -> FIRST : SECOND) & ~gone)
#define DONE (ANY(INVENTORY, lock) || ANY(INVENTORY, finished))
#define OPEN (ANY(INVENTORY, begun) & ~ANY(INVENTORY, ended))

/* What a machine's turn and locks must say for its attempt to be taken over. */
#ifdef WITHOUT_INTERRUPTED
#define FREE(h) (host[h].runner == Over && !host[h].lock)
#else
#define FREE(h) (SETTLED(h) && !host[h].lock)
#endif
/* Only the boot in which an attempt was noted can deny that it has started. */
#define DENIED(h) (host[h].here & ~host[h].doubted)
#define UNSTARTED(h) (HAS(hosts, h) && FREE(h) && (!calm || DENIED(h) & OPEN))
#define TO_CANCEL (DENIED(machine) & (calm -> OPEN : host[machine].begun))
#define LOST (OPEN & ~(DENIED(0) | DENIED(1) | DENIED(2)))

/* Forgets what the last phase had read. The next one has requests for a set of hosts. */
inline enter(next, set) {
	phase[me] = next; first = set;
	second = 0; open = 0; ended = 0; h = 0;
	current[me] = 0; awaited[me] = 0; result[me] = 0
}

inline stop() { enter(Idle, 0); hosts = 0; mine = 0; machine = 0 }

/* The attempts in mine are over, and every ledger is to be told. */
inline spread() { enter(Spreading, hosts); machine = 0 }

/* Neither a finished note nor a lock can let anything start, so the worst crash here leaves none. */
inline finish() {
	assert(succeeded);
	if
	:: !calm
	:: for (h : 0 .. 2) {
		if
		:: HAS(hosts & ~gone, h) ->
			host[h].finished = true;
			host[h].lock = host[h].lock || host[h].runner == Over && !host[h].open
		:: else
		fi
	}
	fi;
	stop()
}

/*
 * A census reads one ledger after another, so it may be out of date. This one is
 * as wrong as any can be: until faults cease, it may overlook whatever it likes.
 */
inline census() {
	hosts = INVENTORY;
	if
	:: DONE -> finish()
	:: calm && !DONE && !OPEN || !calm && attempts < ATTEMPTS -> /* a new attempt */
		first = (hosts & PREFERRED -> hosts & PREFERRED : hosts);
		pick(machine, first);
		mine = BIT(attempts); attempts++;
		host[machine].here = host[machine].here | mine;
		host[machine].begun = host[machine].begun | mine;
		enter(Noting, hosts & ~BIT(machine)); second = BIT(machine)
	:: !(calm && DONE) && (UNSTARTED(0) || UNSTARTED(1) || UNSTARTED(2)) -> /* a take-over */
		first = UNSTARTED(0) | UNSTARTED(1) << 1 | UNSTARTED(2) << 2;
		pick(machine, first);
		enter(Inspecting, 0); current[me] = BIT(machine)
	:: !(calm && DONE) && LOST -> /* its machine is gone or cannot tell, and sub resolve is told the truth */
		mine = LOST;
		if
		:: succeeded -> finish()
		:: else -> unknown = unknown & ~mine; spread()
		fi
#ifndef WITHOUT_SHARED_ENDINGS
	:: !(calm && (DONE || ANY(hosts, here) & OPEN)) && OPEN && ANY(hosts, begun) & ANY(hosts, ended) -> /* before it refuses */
		mine = ANY(hosts, begun) & ANY(hosts, ended);
		spread()
#endif
	:: else -> stop()
	fi
}

active [2] proctype operator() {
	byte me = _pid - 3;
	byte hosts;         /* its inventory, in this run */
	byte first, second; /* the hosts that have yet to get the first and the second request of a phase */
	byte open, ended;   /* attempts, by the notes that it has read */
	byte mine, machine; /* the attempt that it is making or taking over */
	byte h;
end:
	do
	/* It is killed, or gives up on a host that does not answer. */
	:: d_step { phase[me] != Idle && !calm -> stop() }

	:: atomic { phase[me] == Idle && !calm -> census() }
	:: atomic { QUIET && calm_runs % 2 == me && !ALL_PAST ->
		calm = true; calm_runs++;
		assert(calm_runs <= CALM_RUNS);
		census()
	}
#ifdef NEVER_FINISHES
	:: ALL_PAST -> assert(false)
#endif
	:: timeout && !ALL_PAST -> assert(ALL_PAST) /* nothing can happen any more */

	/* A take-over has read the machine's turn and locks. It reads the notes, and cancels under the next turn. */
	:: atomic { phase[me] == Inspecting && !TO_CANCEL -> stop() }
	:: atomic { phase[me] == Inspecting && TO_CANCEL ->
		mine = TO_CANCEL;
		pick(h, mine);
		mine = BIT(h); h = 0;
#ifdef WITHOUT_TURN_TO_CANCEL
		spread()
#else
		phase[me] = TakingOver
#endif
	}
	:: d_step { phase[me] == TakingOver && HAS(current[me] & ~gone, machine) ->
		take_turn(machine);
		host[machine].attempt = mine;
#ifdef WITHOUT_BAR
		host[machine].runner = Cancelling;
#else
		host[machine].runner = Barring;
#endif
		phase[me] = TakenOver
	}
	:: d_step { phase[me] == TakenOver && host[machine].ended & mine -> spread() }

	/* A new attempt is noted in each ledger, in any order, and that ledger is then read. sub reads its locks too, which can only stop more. */
	:: atomic { phase[me] == Noting && first & ~gone ->
		pick(h, first & ~gone);
		host[h].begun = host[h].begun | mine & ~host[h].ended;
		second = second | BIT(h);
		first = first & ~BIT(h); h = 0
	}
	:: atomic { phase[me] == Noting && second & ~gone ->
		pick(h, second & ~gone);
		ended = ended | host[h].ended;
#ifndef WITHOUT_SECOND_READING
		open = (open | host[h].begun) & ~ended;
#endif
		second = second & ~BIT(h);
		if
		:: host[h].finished || !first && !second && open & ~mine -> spread()
		:: !host[h].finished && !first && !second && !(open & ~mine) -> enter(ReadingTurn, 0)
		:: else -> h = 0
		fi
	}
	:: d_step { phase[me] == Noting && !calm -> spread() } /* a write or a read fails */

	/* The start: the machine's turn and locks, then its notes, then the next turn. */
	:: d_step { phase[me] == ReadingTurn && UP(machine) && host[machine].runner == Over && !host[machine].open && !host[machine].lock ->
		current[me] = BIT(machine); phase[me] = ReadingNotes
	}
	:: d_step { phase[me] == ReadingNotes ->
		if
#ifndef WITHOUT_CHECK_AT_START
		:: !(DENIED(machine) & mine & ~host[machine].barred & ~host[machine].ended) -> stop()
#endif
		:: else -> phase[me] = TakingTurn
		fi
	}
	:: d_step { phase[me] == TakingTurn ->
		if
		:: HAS(current[me] & ~gone, machine) ->
			take_turn(machine);
			host[machine].runner = Starting; host[machine].attempt = mine;
			phase[me] = Waiting; awaited[me] = mine
		:: else -> enter(ReadingTurn, 0)
		fi
	}
	:: atomic { result[me] == Succeeded -> finish() }
	:: d_step { result[me] == Failed -> enter(ReadingTurn, 0) } /* the step has retries */
	:: d_step { result[me] == Failed -> spread() }
#ifdef WITHOUT_DOUBT
	/* There was no reply, and the machine, whichever boot it is in, has no record of the start. */
	:: d_step { phase[me] == Waiting && !result[me] && UP(machine) && SETTLED(machine) && !(host[machine].here & mine) -> spread() }
#endif

	:: atomic { phase[me] == Spreading && first & ~gone ->
		pick(h, first & ~gone);
		note_ending(h, mine);
		first = first & ~BIT(h); h = 0;
		if
		:: !first -> stop()
		:: else
		fi
	}
	od
}
