// An HTTP server and its clients, on loopback.
package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
)

func main() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, r.URL.Path, strings.ToUpper(string(body)))
	}))
	defer server.Close()
	var clients sync.WaitGroup
	for client := range 4 {
		clients.Go(func() {
			for request := range 25 {
				path := fmt.Sprintf("/%d/%d", client, request)
				response, err := server.Client().Post(server.URL+path, "text/plain", strings.NewReader(strings.Repeat("go", request)))
				if err != nil {
					panic(err)
				}
				body, err := io.ReadAll(response.Body)
				response.Body.Close()
				if err != nil || string(body) != path+strings.Repeat("GO", request) {
					panic(fmt.Sprint(path, ": ", string(body), err))
				}
			}
		})
	}
	clients.Wait()
}
