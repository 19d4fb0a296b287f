module github.com/sub/sub/integrations/terraform

go 1.26.8

require (
	github.com/hashicorp/terraform-plugin-framework v1.19.0
	github.com/hashicorp/terraform-plugin-go v0.31.0
	github.com/hashicorp/terraform-plugin-log v0.11.0
	github.com/sub/sub v0.0.0
)

replace github.com/sub/sub => ../..
