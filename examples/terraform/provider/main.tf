terraform {
  required_providers {
    sub = { source = "sub.github.io/sub/sub" }
  }
}

variable "address" {
  description = "A throwaway host, such as deploy@192.0.2.11"
  type        = string
}

variable "ssh_opts" {
  description = "More of ssh's flags"
  type        = list(string)
  default     = []
}

# It stands for your cloud's machine: a resource with an address and an id.
resource "terraform_data" "machine" {
  input = var.address
}

resource "sub_fleet" "web" {
  hosts     = { web1 = { address = terraform_data.machine.output, instance = terraform_data.machine.id } }
  host_keys = "accept-new"
  ssh       = { opts = var.ssh_opts }

  provision = {
    gen       = "web-1"
    state_dir = "~/.sub"
    cmds = [
      { name = "note-birth", cmd = "date >born" },
      {
        name       = "site"
        repeatable = true
        files      = [{ dest = "site/index.html", template = true, content = "<h1>Hello from {{ .host.name }}</h1>\n" }]
      },
    ]
  }

  query = { page = { cmd = "cat ~/site/index.html" } }
  test  = { greets = "host.page contains host.name" }
}

data "sub_facts" "web" {
  hosts = { web1 = { address = var.address, host_key = try(sub_fleet.web.pinned_keys.web1.key, null) } }
  ssh   = { opts = var.ssh_opts }
  query = { pages = { cmd = "ls ~/site | wc -l", type = "int" } }
}

output "pages" {
  value = data.sub_facts.web.facts.web1.pages
}
