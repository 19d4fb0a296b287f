import "example.org/site/steps"

// Left open, so that every run must say which: --var stage=staging
vars: stage: "staging" | "production"

_stages: {
	staging: {count: 1, workers: 2}
	production: {count: 4, workers: 8}
}
_stage: _stages[vars.stage]

// --var may replace the default, within these bounds.
vars: workers: *_stage.workers | int & >=1 & <=64

collect: [{type: "gen/list", hosts: ["web{1..\(_stage.count)}.\(vars.stage).example.org"]}]

provision: {
	gen:  "web-\(vars.stage)-1"
	sudo: true
	cmds: [
		// Once-steps are history: add packages at the end.
		for each in ["nginx", "curl"] {steps.Install & {#package: each}},
		{
			name:       "workers"
			repeatable: true
			cmd: """
				sed -i "s/^worker_processes .*/worker_processes $workers;/" /etc/nginx/nginx.conf
				nginx -t
				systemctl reload-or-restart nginx
				"""
		},
	]
	if vars.stage == "production" {
		rollout: {batches: [1, "50%"], verify: true}
	}
}

query: serving: {cmd: "curl -fsS http://localhost/", type: "ok"}

test: {
	serving:   "host.serving"
	all_there: "len(hosts) == \(_stage.count)"
}
