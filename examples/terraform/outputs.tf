# In your own configuration, build this map from your resources.
output "servers" {
  value = {
    web1 = { address = "192.0.2.11", role = "web", zone = "a" }
    web2 = { address = "192.0.2.12", role = "web", zone = "b" }
    db1  = { address = "192.0.2.21", role = "db", zone = "a" }
  }
}
