// Solves a tridiagonal system with three of ViennaCL's solvers, and checks the residuals on the host.
#define VIENNACL_WITH_OPENCL
#define CL_TARGET_OPENCL_VERSION 120
#include <viennacl/compressed_matrix.hpp>
#include <viennacl/linalg/bicgstab.hpp>
#include <viennacl/linalg/cg.hpp>
#include <viennacl/linalg/gmres.hpp>

using namespace viennacl::linalg;

int main() {
    const unsigned size = 500;
    std::vector<std::map<unsigned, double>> rows(size);
    for (unsigned row = 0; row < size; row++) {
        rows[row][row] = 3;
        if (row > 0) rows[row][row - 1] = rows[row - 1][row] = -1;
    }
    viennacl::compressed_matrix<double> matrix;
    viennacl::copy(rows, matrix);
    viennacl::vector<double> ones = viennacl::scalar_vector<double>(size, 1);

    auto solves = [&](const viennacl::vector<double> &solution) {
        std::vector<double> host(size);
        viennacl::copy(solution, host);
        return std::all_of(rows.begin(), rows.end(), [&](const auto &row) {
            double sum = 0;
            for (auto [column, value] : row) sum += value * host[column];
            return std::abs(sum - 1) < 1e-6;
        });
    };
    bool agrees = solves(solve(matrix, ones, cg_tag()));
    agrees &= solves(solve(matrix, ones, bicgstab_tag()));
    agrees &= solves(solve(matrix, ones, gmres_tag()));
    std::cout << "verdict: " << (agrees ? "pass" : "fail") << "\n";
}
