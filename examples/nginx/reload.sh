# shellcheck shell=sh
# A stopped nginx is left to the step "running".
nginx -t
if service nginx status; then
	service nginx reload
fi
