// Deploy plans, provisions and tests the file that it is given, and prints each report as JSON.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"log"
	"os"

	"github.com/sub/sub/fleet"
)

func main() {
	flag.Parse()
	if err := deploy(context.Background(), flag.Arg(0)); err != nil {
		log.Fatal(err)
	}
}

func deploy(ctx context.Context, path string) error {
	file, err := fleet.Load(path, fleet.LoadOptions{})
	if err != nil {
		return err
	}
	web, err := file.Open(ctx, fleet.Options{})
	if err != nil {
		return err
	}
	defer web.Close()
	if err := show(web.Plan(ctx, fleet.StepOptions{})); err != nil {
		return err
	}
	if err := show(web.Provision(ctx, fleet.StepOptions{})); err != nil {
		return err
	}
	return show(web.Test(ctx, fleet.TestOptions{}))
}

// show prints a report even if there is an error, since it says which hosts failed.
func show(report json.Marshaler, err error) error {
	return errors.Join(err, json.NewEncoder(os.Stdout).Encode(report))
}
