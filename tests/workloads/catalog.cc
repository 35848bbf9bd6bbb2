// catalog SECONDS: spends that much CPU time in templates, lambdas and the C++ library.
#include <algorithm>
#include <ctime>
#include <map>
#include <string>
#include <vector>

namespace shop
{
struct Catalog {
	std::map<std::string, int> stock;

	__attribute__((noinline)) void restock(int round)
	{
		for (int i = 0; i < 2000; i++)
			stock["article-number-" + std::to_string(i * 7919 % 2003)] += round ^ i;
	}

	__attribute__((noinline)) int scarcest() const
	{
		std::vector<std::pair<std::string, int>> all(stock.begin(), stock.end());

		std::sort(all.begin(), all.end(),
			  [](const auto &a, const auto &b) { return a.second < b.second; });
		return all.front().second;
	}
};
} // namespace shop

int main(int argc, char **argv)
{
	shop::Catalog catalog;

	for (int round = 0; argc == 2 && std::clock() < std::stod(argv[1]) * CLOCKS_PER_SEC;
	     round++) {
		catalog.restock(round);
		round += catalog.scarcest() & 1;
	}
	return argc != 2;
}
