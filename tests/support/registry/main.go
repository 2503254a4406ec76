// Command registry serves franz-go's in-memory schema registry on the address that is given.
package main

import (
	"log"
	"net/http"
	"os"

	"github.com/twmb/franz-go/pkg/sr/srfake"
)

func main() {
	log.Fatal(http.ListenAndServe(os.Args[1], srfake.NewRegistry().Handler()))
}
