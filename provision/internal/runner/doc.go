// Package runner is the protocol between sub and a host: the shell functions in
// shell/, and a typed call for each request. Nothing else knows a reply's words.
//
// # Framing
//
// The sh that a login starts answers the first request. For any more it starts
// another, the runner, which outlives a server that kills the first.
// A request is a call of a shell function,
// in braces, so that one that is cut short does not run. The function answers by
// calling say, which prints a random marker, a word for the kind of reply, and
// NAME=VALUE fields. What it printed before the marker is the reply's body.
// Each file of shell/ is sent before the first request that needs it.
//
// Any request that writes may instead answer "trouble", whose body is what the
// failing utility said; its turn has then ended. Any that takes a turn may answer
// "lost": somebody else has that turn, and nothing was changed.
//
// # Requests that only read (ledger.sh, history.sh, read.sh)
//
//	call           request                    replies
//	ReadLedger     survey [glance]            names: the last turn's lines, the files to come, other ledgers, and another layer's task
//	                                          surveyed boot= last= turn= mark= locks= litter= overtaken= unreadable=
//	ReadLedgerIn   open_ledger DIR, survey    the same; another open_ledger then goes back
//	EnterTask      open_task NAME ID GEN      none; later requests are about that task's ledger
//	TurnRun        turn_holder N              shown: its first line
//	LatestStep     latest_step LAST           latest step= unreadable=
//	LatestAttempts latest_attempt LAST ...    latest turn= unreadable=, for each step: its lines
//	FinishedSteps  list_finished              listed: the locks, and the turns' results
//	OnceLocks      list_once_locks GEN        listed: their names, and which were adopted
//	ReadJournal    list_history               listed: the turns' numbers, and the locks, old ones too
//	               show_turns N...            shown: their lines
//	               list_tasks                 listed | unreadable: each NAME/ID
//	               show_tasks PATH...         shown: the lines of their turns and locks
//	FindLog        list_task_logs LAST ...    listed turn=: the tasks' logs, and the turns in which they marked the host
//	LogEnd         log_end STEP               shown
//	CopyLog        log_from STEP OFFSET SIZE  piece size= | absent | unreadable
//	WhyFailed      why_failed STEP            why full= agent=
//	Pasts          show_past STEP LIMIT ...   shown | absent, three times for each: script, manifest, installed files
//	ReadFiles      show PATH LIMIT ...        shown | absent, for each
//	Describe       describe PATH...           described kinds=: hashes, modes and owners
//	Folders        list_folders DIR...        listed: the identity and mode of each
//	Inspect        list_written               listed: what every layer has installed; then as Describe and Folders
//	Kinds          list_kinds PATH...         listed: a letter for each
//	AccountIDs     list_ids NAME...           listed: a number for each
//
// A glance saves work by taking a turn whose runner is gone to be over. If that
// turn was never closed, its step may be running, so a full survey follows. A
// survey is also repeated if a turn began during it ("overtaken").
//
// Probe uses none of these functions: it is [remote.Shell.Batch].
//
// # A turn of steps (disk.sh, turn.sh, stage.sh, packed.sh, step.sh, output.sh, standby.sh, attended.sh, chain.sh, errors.sh)
//
// TURN stands for the arguments that a [TurnRequest] gives.
//
//	BeginTurn      begin_turn TURN            took
//	Stage          stage_in, create, ...      none; after a failure the rest do nothing
//	               receive SIZE               ready; then the bytes; received
//	               staged                     staged
//	Start          [begin_turn TURN &&] run_step ... [&& end_turn]
//	               or, for several steps: time_chain; [begin_turn TURN &&] open_chain COUNT &&
//	               run_step ... && chain_is_open && run_step ... [&& end_turn]
//	AwaitTurn                                 took
//	AwaitStarted                              started | locked | unready
//	AwaitEnd                                  finished | failed | timeout | killed | vanished, with status= relogin= next=
//	                                          or unrecorded | unflushed, and then trouble
//	LockWithoutRunning      lock_unrun ...             recorded (records.sh)
//	Flush          settle                     settled
//	EndTurn        end_turn                   closed
//	FlushAll       flush_all                  flushed
//
// A step with [Packed] files has the calls of Stage before its run_step, or its run_placement. If
// one fails, or a destination is not as the operator saw it, the command ends with "unready".
//
// With next=1, the command's next step follows unasked. An empty line from the
// operator makes the command lapse, and is harmless if it comes too late.
//
// "finished" says that the step's lock is written, not that it is on disk. Only
// the next "started", "settled" or "closed" says that. The body of the reply to
// AwaitEnd is the step's live output, if it is followed. install.sh runs in the
// step's own process, before its script, and renames the staged files into place.
// remove.sh joins it in a step that removes files, and in an export prune.sh too.
//
// # Changes without a step (records.sh)
//
// The first seven each take a turn and end it.
//
//	Mark            mark TURN TASK             closed
//	Unmark          unmark TURN                closed
//	Resolve         resolve TURN STEP LOCK     closed
//	Release         release TURN               closed
//	NoteWhenFalse   note_when_false TURN STEP  closed
//	Adopt           prepare_adoption, adopt_step ..., adopt TURN GEN   closed
//	FinishAdoption  adopt TURN GEN STAGE OLD   closed
//	MarkReady       mark_ready                 ready
//	Heartbeat       reply heard                heard
//	StopStep        stop_step N STEP           stopped | idle
//	Reboot          ask_reboot COMMAND         asked; exited status=
//
// # Notes of fleet steps (notes.sh)
//
//	ReadNotes      read_notes                     notes count= | unreadable
//	AddNotes       add_notes FILE LINE...         noted
//	CancelAttempt  cancel_attempt TURN ...        closed
//
// # Where rollouts meet (meeting.sh)
//
//	Leader      show_leader           leader number= alive=: its record
//	Lead        lead PATIENCE HOLDER  the same
//	StepDown    step_down NUMBER      left
//	OtherMarks  list_marks            listed: their ledgers
//
// # Without an operator
//
// [WriteScript] prints the same functions, with export.sh in the operator's place, and
// without the lines between the comments "if attended" and "end"; likewise "if timeouts", where no step has one.
package runner
