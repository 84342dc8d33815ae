// Counts a scope: what each insertion into a std::map costs.
//
//   c++ scope.cpp $(pkg-config --cflags --libs libhptop) -o scope
#include <hptop.hpp>
#include <iostream>
#include <map>

int main()
{
    const int insertions = 100000;

    try {
        hptop::Counters counters;
        std::map<int, int> halves;
        {
            hptop::Scope counted(counters);

            for (int i = 0; i < insertions; i++)
                halves[i] = i / 2;
        }
        std::cout << counters.report(HPTOP_TEXT, insertions) << counters["page-faults"]
                  << " page faults in all\n";
    } catch (const std::exception &error) {
        std::cerr << "scope: " << error.what() << '\n';
        return 1;
    }
}
