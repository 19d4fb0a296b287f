module: "example.org/site"
language: version: "v0.12.0"
