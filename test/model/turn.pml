/*
 * The turns of one host, as docs/internals/ledger.md describes them: two once-steps, which
 * one start command may reach, and two operators.
 * Each WITHOUT_ name removes a safeguard.
 */

#define TURNS 4

/* A set of steps has a bit for each. */
#define FIRST 1
#define SECOND 2

/* The process that a runner starts for a step. */
mtype = { Forked, Recorded, Running, Succeeded, Failed };

/* What an operator, or its runner on the host, does next. */
mtype = { List, SeeRunner, ReadLines, SeeStep, ReadLock, Decide, Flush, Link, Begin, FlushBegin, Fork, Wait, WriteLock, FlushLock, End, Close };

/* What it takes a turn for. */
mtype = { Run, Retry, Done, Later };

typedef Turn {
	byte begin, end;       /* the steps that have these lines */
	bool pid_line, closed; /* its other lines; the first is of the latest process */
	bool runner;           /* alive */
	mtype step;            /* 0 if there is no such process */
	byte runs;             /* the step that the process is for */
};
Turn turns[TURNS + 1];
byte last;
byte locks, locks_on_disk;
bool last_on_disk = true; /* the last turn's link and first begin line */
bool chained_on_disk = true; /* the begin line of a step that follows another in that turn */

typedef Operator {
	mtype next = List;
	mtype purpose;
	byte n;                    /* the turn that it has read, and then the one that it has taken */
	byte step;                 /* that it has taken the turn for, or gone on to */
	bool alive, saw_pid, over; /* what it has read */
	byte open, locked;
};
Operator operators[2];

/* The truth, which the protocol never reads. */
byte succeeded;
byte unknown; /* its script has started, and nobody has recorded a failure */

#define STEP_LIVES(n) (turns[n].step == Forked || turns[n].step == Recorded || turns[n].step == Running)
#define IS_RUNNER(o) (o.next == Begin || o.next == FlushBegin || o.next == Fork || o.next == Wait || \
	o.next == WriteLock || o.next == FlushLock || o.next == End || o.next == Close)

inline forget(o) { o.alive = false; o.open = 0; o.saw_pid = false; o.over = false; o.locked = 0 }

inline end_process(i) { turns[i].step = 0; turns[i].runs = 0 }

/* Its shell ends, and it is free to run again. */
inline leave(o) {
	if
	:: IS_RUNNER(o) && STEP_LIVES(o.n) -> turns[o.n].runner = false
	:: IS_RUNNER(o) && !STEP_LIVES(o.n) -> turns[o.n].runner = false; end_process(o.n)
	:: else
	fi;
	forget(o); o.next = List; o.purpose = 0; o.n = 0; o.step = 0
}

inline erase(i) { turns[i].begin = 0; turns[i].pid_line = false; turns[i].end = 0; turns[i].closed = false }

inline flush() { last_on_disk = true; chained_on_disk = true; locks_on_disk = locks }

#define my operators[_pid]

#ifdef WITHOUT_RUNNER_FIRST
#define AFTER_LIST ReadLines
#define AFTER_LINES SeeRunner
#define AFTER_RUNNER SeeStep
#else
#define AFTER_LIST SeeRunner
#define AFTER_RUNNER ReadLines
#define AFTER_LINES SeeStep
#endif

active [2] proctype operator() {
	do
	:: d_step { my.next != List -> leave(my) } /* killed, or cut off */

	:: d_step { my.next == List -> my.n = last; my.next = AFTER_LIST }
	:: d_step { my.next == SeeRunner -> my.alive = turns[my.n].runner; my.next = AFTER_RUNNER }
	:: d_step { my.next == ReadLines ->
		my.open = turns[my.n].begin & ~turns[my.n].end;
		my.saw_pid = turns[my.n].pid_line; my.over = turns[my.n].closed;
		my.next = AFTER_LINES
	}
	:: d_step { my.next == SeeStep && (my.over || !my.alive && !(my.saw_pid && STEP_LIVES(my.n))) ->
		my.alive = false; my.saw_pid = false; my.over = false; my.next = ReadLock
	}
	:: d_step { my.next == ReadLock -> my.locked = locks; my.next = Decide }
	:: d_step { my.next == Decide && my.n == last ->
		assert((my.locked & ~succeeded) == 0); /* the host goes past these */
		my.open = my.open & ~my.locked;
#ifdef WITHOUT_FIRST_OPEN_STEP
		my.step = (my.open & SECOND -> SECOND : my.open);
#else
		my.step = (my.open & FIRST -> FIRST : my.open);
#endif
		if
		:: my.step -> my.purpose = (succeeded & my.step -> Done : Retry) /* someone looks at the host, and runs sub resolve */
		:: !my.step && my.locked == FIRST + SECOND ->
#ifdef NEVER_FINISHES
			assert(false);
#endif
			my.purpose = Later
		:: else -> my.purpose = Run; my.step = (my.locked & FIRST -> SECOND : FIRST)
		fi;
		forget(my); my.next = Flush
	}

	/* The flush saves a lock that a dead runner wrote. Then only one link can succeed. */
	:: d_step { my.next == Flush ->
#ifndef WITHOUT_FLUSH_AT_TURN
		flush();
#endif
		my.next = Link
	}
#ifdef WITHOUT_EXCLUSIVE_LINK
	:: d_step { my.next == Link && last < TURNS ->
#else
	:: d_step { my.next == Link && last < TURNS && my.n == last ->
#endif
		erase(last - (last > 0)); /* no decision can rest on it any more */
		last++; last_on_disk = false;
		my.n = last; turns[last].runner = true;
#ifndef WITHOUT_CARRIED_BEGIN
		turns[last].begin = (my.purpose == Run -> 0 : my.step);
#endif
		if
		:: my.purpose == Run -> my.next = Begin
		:: my.purpose == Retry -> my.next = End
		:: my.purpose == Done -> my.next = WriteLock
		:: my.purpose == Later -> my.next = Close
		fi
	}

	:: d_step { my.next == Begin -> turns[my.n].begin = my.step; my.next = FlushBegin }
	:: d_step { my.next == FlushBegin ->
#ifndef WITHOUT_FLUSH_OF_BEGIN
		flush();
#endif
		my.next = Fork
	}
	:: d_step { my.next == Fork ->
		turns[my.n].end = turns[my.n].begin & ~my.step; /* of the step before */
		turns[my.n].step = Forked; turns[my.n].runs = my.step; turns[my.n].pid_line = false;
		my.next = Wait
	}
	:: d_step { my.next == Wait && !STEP_LIVES(my.n) ->
		if
		:: turns[my.n].step == Succeeded -> my.next = WriteLock
		:: turns[my.n].step == Failed -> my.next = End
		:: else -> my.next = Close /* killed, which is no result */
		fi;
		end_process(my.n)
	}
	:: d_step { my.next == WriteLock -> locks = locks | my.step; my.next = FlushLock }
	/* The start command has not lapsed, and one flush serves both the lock and the next beginning. */
	:: d_step { my.next == FlushLock && my.purpose == Run && my.step == FIRST ->
#ifdef WITHOUT_END_AFTER_FLUSH
		turns[my.n].end = FIRST;
#endif
		turns[my.n].begin = FIRST + SECOND; chained_on_disk = false;
		my.step = SECOND; my.next = FlushBegin
	}
	:: d_step { my.next == FlushLock -> flush(); my.next = End }
	:: d_step { my.next == End -> turns[my.n].end = turns[my.n].end | my.step; unknown = unknown & ~my.step; my.next = Close }
	:: d_step { my.next == Close -> turns[my.n].closed = true; leave(my) }
	od
}

/* A step's process in each turn. It outlives its runner. */
active [TURNS] proctype steps() {
	byte n = _pid - 1;
	do
	:: d_step { turns[n].step == Forked -> turns[n].pid_line = true; turns[n].step = Recorded }
	:: d_step { turns[n].step == Recorded ->
		if
#ifndef WITHOUT_CHECK_OF_RUNNER
		:: !turns[n].runner -> end_process(n)
#endif
		:: else ->
			assert(((succeeded | unknown) & turns[n].runs) == 0);
			assert(turns[n].runs == FIRST || succeeded == FIRST);
			unknown = unknown | turns[n].runs; turns[n].step = Running
		fi
	}
	:: d_step { turns[n].step == Running ->
		succeeded = succeeded | turns[n].runs;
		if
		:: turns[n].runner -> turns[n].step = Succeeded
		:: else -> end_process(n)
		fi
	}
	:: d_step { turns[n].step == Running && turns[n].runner -> turns[n].step = Failed }
	:: d_step { STEP_LIVES(n) -> end_process(n) } /* killed */
	od
}

/* The power fails. A lock, the last turn and its chained beginning may each be lost, unless they were flushed. */
active proctype power() {
	byte n;
	do
	:: atomic {
		leave(operators[0]); leave(operators[1]);
		for (n : 1 .. TURNS) { end_process(n) }
		n = 0;
		if
		:: locks = locks_on_disk
		:: skip
		fi;
		if
		:: !chained_on_disk -> turns[last].begin = FIRST
		:: skip
		fi;
		if
		:: !last_on_disk -> erase(last); last--
		:: skip
		fi;
		flush()
	}
	od
}
