/*
 * The turns of one host, as docs/ledger.md describes them: one once-step and two
 * operators. Each WITHOUT_ name removes a safeguard.
 */

#define TURNS 4

/* The process that a runner starts for the step. */
mtype = { Forked, Recorded, Running, Succeeded, Failed };

/* What an operator, or its runner on the host, does next. */
mtype = { List, SeeRunner, ReadLines, SeeStep, ReadLock, Decide, Flush, Link, Begin, FlushBegin, Fork, Wait, WriteLock, FlushLock, End, Close };

/* What it takes a turn for. */
mtype = { Run, Retry, Done, Later };

typedef Turn {
	bool begin, pid_line, end, closed; /* its lines */
	bool runner;                       /* alive */
	mtype step;                        /* 0 if there is no such process */
};
Turn turns[TURNS + 1];
byte last;
bool lock;
bool lock_on_disk, last_on_disk = true; /* the second is of the last turn's link and begin line */

typedef Operator {
	mtype next = List;
	mtype purpose;
	byte n;                                  /* the turn that it has read, and then the one that it has taken */
	bool alive, open, saw_pid, over, locked; /* what it has read */
};
Operator operators[2];

/* The truth, which the protocol never reads. */
bool succeeded;
bool unknown; /* the script has started, and nobody has recorded a failure */

#define STEP_LIVES(n) (turns[n].step == Forked || turns[n].step == Recorded || turns[n].step == Running)
#define IS_RUNNER(o) (o.next == Begin || o.next == FlushBegin || o.next == Fork || o.next == Wait || \
	o.next == WriteLock || o.next == FlushLock || o.next == End || o.next == Close)

inline forget(o) { o.alive = false; o.open = false; o.saw_pid = false; o.over = false; o.locked = false }

/* Its shell ends, and it is free to run again. */
inline leave(o) {
	if
	:: IS_RUNNER(o) -> turns[o.n].runner = false; turns[o.n].step = (STEP_LIVES(o.n) -> turns[o.n].step : 0)
	:: else
	fi;
	forget(o); o.next = List; o.purpose = 0; o.n = 0
}

inline erase(i) { turns[i].begin = false; turns[i].pid_line = false; turns[i].end = false; turns[i].closed = false }

inline flush() { last_on_disk = true; lock_on_disk = lock }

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
		my.open = turns[my.n].begin && !turns[my.n].end;
		my.saw_pid = turns[my.n].pid_line; my.over = turns[my.n].closed;
		my.next = AFTER_LINES
	}
	:: d_step { my.next == SeeStep && (my.over || !my.alive && !(my.saw_pid && STEP_LIVES(my.n))) ->
		my.alive = false; my.saw_pid = false; my.over = false; my.next = ReadLock
	}
	:: d_step { my.next == ReadLock -> my.locked = lock; my.next = Decide }
	:: d_step { my.next == Decide && my.n == last ->
		if
		:: my.locked ->
			assert(succeeded); /* the host goes past the step */
#ifdef NEVER_FINISHES
			assert(false);
#endif
			my.purpose = Later
		:: !my.locked && my.open -> my.purpose = (succeeded -> Done : Retry) /* someone looks at the host, and runs sub resolve */
		:: else -> my.purpose = Run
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
		turns[last].begin = my.purpose == Retry || my.purpose == Done;
#endif
		if
		:: my.purpose == Run -> my.next = Begin
		:: my.purpose == Retry -> my.next = End
		:: my.purpose == Done -> my.next = WriteLock
		:: my.purpose == Later -> my.next = Close
		fi;
		my.purpose = 0
	}

	:: d_step { my.next == Begin -> turns[my.n].begin = true; my.next = FlushBegin }
	:: d_step { my.next == FlushBegin ->
#ifndef WITHOUT_FLUSH_OF_BEGIN
		flush();
#endif
		my.next = Fork
	}
	:: d_step { my.next == Fork -> turns[my.n].step = Forked; my.next = Wait }
	:: d_step { my.next == Wait && !STEP_LIVES(my.n) ->
		if
		:: turns[my.n].step == Succeeded -> my.next = WriteLock
		:: turns[my.n].step == Failed -> my.next = End
		:: else -> my.next = Close /* killed, which is no result */
		fi;
		turns[my.n].step = 0
	}
	:: d_step { my.next == WriteLock -> lock = true; my.next = FlushLock }
	:: d_step { my.next == FlushLock -> flush(); my.next = End }
	:: d_step { my.next == End -> turns[my.n].end = true; unknown = false; my.next = Close }
	:: d_step { my.next == Close -> turns[my.n].closed = true; leave(my) }
	od
}

/* The step's process in each turn. It outlives its runner. */
active [TURNS] proctype steps() {
	byte n = _pid - 1;
	do
	:: d_step { turns[n].step == Forked -> turns[n].pid_line = true; turns[n].step = Recorded }
	:: d_step { turns[n].step == Recorded ->
		if
#ifndef WITHOUT_CHECK_OF_RUNNER
		:: !turns[n].runner -> turns[n].step = 0
#endif
		:: else -> assert(!succeeded && !unknown); unknown = true; turns[n].step = Running
		fi
	}
	:: d_step { turns[n].step == Running -> succeeded = true; turns[n].step = (turns[n].runner -> Succeeded : 0) }
	:: d_step { turns[n].step == Running -> turns[n].step = (turns[n].runner -> Failed : 0) }
	:: d_step { STEP_LIVES(n) -> turns[n].step = 0 } /* killed */
	od
}

/* The power fails. The lock, and the last turn, may each be lost unless they were flushed. */
active proctype power() {
	byte n;
	do
	:: atomic {
		leave(operators[0]); leave(operators[1]);
		for (n : 1 .. TURNS) { turns[n].step = 0 }
		n = 0;
		if
		:: lock = lock_on_disk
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
