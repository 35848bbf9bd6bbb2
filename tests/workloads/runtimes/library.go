// Keeps much of Go's library and runtime busy for a moment.
package main

import (
	"compress/gzip"
	"encoding/json"
	"io/ioutil"
	"regexp"
	"sort"
	"strconv"
)

type order struct {
	Name  string
	Items []int
}

func (o *order) total() (sum int) {
	for _, item := range o.Items {
		sum += item * item % 7
	}
	return
}

func main() {
	digits := regexp.MustCompile("[0-9]+5")
	packer := gzip.NewWriter(ioutil.Discard)
	for round := 0; round < 40; round++ {
		orders := make([]order, 500)
		for i := range orders {
			orders[i] = order{strconv.Itoa(i * 7919 % 1000), []int{i, round, i * round}}
		}
		sort.Slice(orders, func(a, b int) bool { return orders[a].total() < orders[b].total() })
		text, _ := json.Marshal(orders)
		json.Unmarshal(text, &orders)
		packer.Write(digits.ReplaceAll(text, []byte("x")))
	}
}
