/*
 * One host with three ledgers, as docs/internals/ledger.md describes them: the file's own, and those of two ids
 * of a task. Each has one once-step, and two operators run any of them, without end.
 * What turn.pml shows is taken as given: a ledger is read at once, and a turn is had only if it is the next.
 * Each WITHOUT_ name removes a safeguard.
 */

#define OWN 0
#define BIT(ledger) (1 << (ledger))

mtype = { Choose, ReadOwn, ReadTask, Take, Begin, Start, WriteMark, FlushMark, Unmark };

typedef Ledger {
	bool open, locked;    /* its step has begun in the last turn, and has no result; or has a lock */
	bool runner, process; /* alive */
};
Ledger ledgers[3];
byte mark, mark_on_disk; /* the id that it names, or 0 */
byte holder;             /* 1 + the operator who keeps it alive, or 0 */

typedef Operator {
	mtype next = Choose;
	mtype purpose; /* of the turn that it wants */
	byte id;       /* OWN for a provision */
	byte current;  /* the ledgers that have had no turn since it read them */
	bool saw_mark, held;
};
Operator operators[2];

/* The truth, which the protocol never reads. Each is a set of ledgers. */
byte succeeded, running;
byte unknown;   /* the step has started, and nobody has recorded a failure */
byte half_done; /* a task's step has started, and has yet to succeed */

#define my operators[_pid]
#define IS_LIVE(n) (ledgers[n].runner || ledgers[n].process)
#define TURN_OF(o) (o.purpose == Begin -> o.id : OWN)
#define IS_RUNNER(o) (o.next == Begin || o.next == Start || o.next == WriteMark || o.next == FlushMark || o.next == Unmark)

inline new_turn(which) {
	ledgers[which].open = false; /* only the last turn matters */
	operators[0].current = operators[0].current & ~BIT(which);
	operators[1].current = operators[1].current & ~BIT(which)
}

/* Someone looks at the host, and runs sub resolve. */
inline resolve(where) { new_turn(where); ledgers[where].locked = (succeeded & BIT(where)) != 0; unknown = unknown & ~BIT(where) }

inline reread(o) { o.next = ReadOwn; o.purpose = 0; o.current = 0; o.saw_mark = false; o.held = false }

inline leave(i) {
	if
	:: IS_RUNNER(operators[i]) -> ledgers[TURN_OF(operators[i])].runner = false
	:: else
	fi;
	holder = (holder == i + 1 -> 0 : holder);
	reread(operators[i]); operators[i].next = Choose; operators[i].id = 0
}

inline want(what) { my.purpose = what; my.next = Take; my.saw_mark = false; my.held = false }

hidden byte turn; /* of use within one d_step only */

active [2] proctype operator() {
	do
	:: d_step { my.next != Choose -> leave(_pid) } /* killed, or cut off */
	:: d_step { my.next == Choose -> my.next = ReadOwn }
	:: d_step { my.next == Choose -> my.id = 1; my.next = ReadOwn }
	:: d_step { my.next == Choose -> my.id = 2; my.next = ReadOwn }

	:: d_step { my.next == ReadOwn ->
		if
		:: holder && holder != _pid + 1 -> leave(_pid) /* busy */
#ifdef WITHOUT_WAIT_FOR_OWN
		:: IS_LIVE(OWN) && my.id == OWN -> leave(_pid)
#else
		:: IS_LIVE(OWN) -> leave(_pid)
#endif
		:: !IS_LIVE(OWN) && ledgers[OWN].open && my.id == OWN -> resolve(OWN)
#ifndef WITHOUT_OWN_INTERRUPTED
		:: !IS_LIVE(OWN) && ledgers[OWN].open -> leave(_pid)
#endif
#ifndef WITHOUT_HOLD
		:: mark && mark != my.id -> leave(_pid) /* unfinished */
#endif
		:: my.id == OWN && ledgers[OWN].locked -> leave(_pid)
		:: else ->
			my.current = BIT(OWN);
			if
			:: my.id == OWN -> want(Begin)
			:: else -> my.saw_mark = mark != 0; my.held = holder == _pid + 1; my.next = ReadTask
			fi
		fi
	}
	:: d_step { my.next == ReadTask && !IS_LIVE(my.id) ->
		my.current = my.current | BIT(my.id);
		if
		:: ledgers[my.id].open -> resolve(my.id); reread(my)
		:: ledgers[my.id].locked && !my.saw_mark ->
#ifdef NEVER_FINISHES
			assert(succeeded != BIT(OWN) + BIT(1) + BIT(2));
#endif
			leave(_pid)
		:: !ledgers[my.id].open && my.held -> want((ledgers[my.id].locked -> Unmark : Begin))
		:: else -> want(WriteMark)
		fi
	}

	:: d_step { my.next == Take ->
		turn = TURN_OF(my);
		if
#ifdef WITHOUT_TURN_TO_MARK
		:: !(my.current & BIT(turn)) && my.purpose != WriteMark -> reread(my)
#else
		:: !(my.current & BIT(turn)) -> reread(my)
#endif
		:: else -> new_turn(turn); ledgers[turn].runner = true; my.next = my.purpose; my.current = 0
		fi
	}
	:: d_step { my.next == WriteMark -> mark = my.id; holder = _pid + 1; my.next = FlushMark }
	:: d_step { my.next == FlushMark ->
#ifndef WITHOUT_FLUSH_OF_MARK
		mark_on_disk = mark;
#endif
		ledgers[OWN].runner = false; reread(my)
	}
	:: d_step { my.next == Unmark -> mark = 0; leave(_pid) }
	:: d_step { my.next == Begin -> ledgers[my.id].open = true; my.next = Start }
	:: d_step { my.next == Start ->
		assert(((succeeded | unknown) & BIT(my.id)) == 0);
		assert(((running | half_done) & ~BIT(my.id)) == 0);
		unknown = unknown | BIT(my.id); running = running | BIT(my.id); half_done = (half_done | BIT(my.id)) & ~BIT(OWN);
		ledgers[my.id].process = true; reread(my)
	}
	od
}

inline end_step(place, has_result) {
	if
	:: has_result && ledgers[place].runner ->
		ledgers[place].open = false; ledgers[place].locked = (succeeded & BIT(place)) != 0; unknown = unknown & ~BIT(place)
	:: else
	fi;
	ledgers[place].process = false; ledgers[place].runner = false; running = running & ~BIT(place)
}

/* A step's process in each ledger. It outlives its runner, and its operator. */
active [3] proctype steps() {
	byte n = _pid - 2;
	do
	:: d_step { ledgers[n].process -> succeeded = succeeded | BIT(n); half_done = half_done & ~BIT(n); end_step(n, true) }
	:: d_step { ledgers[n].process -> end_step(n, true) }  /* it fails */
	:: d_step { ledgers[n].process -> end_step(n, false) } /* it is killed */
	:: d_step { ledgers[n].process -> ledgers[n].runner = false }
	od
}

active proctype host() {
	do
	:: holder = 0 /* its operator is silent, and may yet go on */
	:: mark_on_disk = mark
	:: d_step { /* a power cut */
		leave(0); leave(1); end_step(0, false); end_step(1, false); end_step(2, false);
		mark = mark_on_disk
	}
	od
}
