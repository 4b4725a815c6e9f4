package main

import (
	"fmt"
	"net/http"
	"time"
)

func report(w http.ResponseWriter, _ *http.Request) {
	time.Sleep(time.Second) // Stands for a slow call to the warehouse.
	fmt.Fprintln(w, "sales are up")
}
