// Matrix arithmetic, expanded into operations on columns, since nir has no matrices. A product remembers its factors,
// so that a later product with a vector can be regrouped.
#include "compiler/spirv/reader.h"
#include "util/bits.h"

namespace tepui::spirv {

bool Reader::read_matrix() {
    Matrix result;
    switch (opcode()) {
    case SpvOpMatrixTimesVector: read_matrix_times_vector(); return true;
    case SpvOpMatrixTimesMatrix: read_matrix_product(); return true;
    case SpvOpVectorTimesMatrix: {
        const Matrix matrix = matrix_at(4);
        const Value vector = number(3, matrix.rows(), b.bit_size(matrix.column[0]));
        for (unsigned i = 0; i < matrix.columns; ++i)
            result.column[i] = b.fdot(vector, matrix.column[i]);
        set_number(b.vec(Values(result.column.data(), matrix.columns)));
        return true;
    }

    case SpvOpMatrixTimesScalar:
        result = matrix_at(3);
        for (unsigned i = 0; i < result.columns; ++i)
            result.column[i] = b.fmul(result.column[i], number(4, 1, b.bit_size(result.column[i])));
        break;
    case SpvOpOuterProduct: {
        const Value column = float_number(3), row = number(4, number(4).components(), b.bit_size(column));
        for (; result.columns < row.components(); ++result.columns)
            result.column[result.columns] = b.fmul(column, row.channel(result.columns));
        break;
    }
    case SpvOpTranspose: result = transpose(matrix_at(3)); break;
    default: return false;
    }
    set_matrix(result);
    return true;
}

void Reader::read_matrix_product() {
    const Product product{matrix_at(3), matrix_at(4), id_at(3).value.index()};
    Matrix result = product.right;
    for (unsigned i = 0; i < result.columns; ++i)
        result.column[i] = matrix_times_vector(product.left, result.column[i]);
    set_matrix(result);
    if ((b.alu_flags & nir::flag::exact) == 0) {
        id_at(2).value = Value(nir::InstrId(products_.size()));
        products_.push_back(product);
    }
}

// GLSL groups a * b * v as (a * b) * v. Unless it is precise, a * (b * v) gives that with under half the operations.
void Reader::read_matrix_times_vector() {
    Matrix matrix = matrix_at(3);
    Value vector = float_number(4);
    for (uint32_t row = id_at(3).value.index(); row != 0 && (b.alu_flags & nir::flag::exact) == 0;
         row = products_[row].left_product) {
        spend(16);
        vector = matrix_times_vector(products_[row].right, vector);
        matrix = products_[row].left;
    }
    set_number(matrix_times_vector(matrix, vector));
}

Matrix Reader::matrix_at(uint32_t operand) {
    if (type_of(operand).kind != TypeKind::Matrix)
        wrong_id(operand, "a matrix");
    Matrix matrix;
    for (const Value column : parts_of(value_id(operand)))
        matrix.column[matrix.columns++] = column;
    return matrix;
}

void Reader::set_matrix(const Matrix& matrix) {
    const Type& type = result_type();
    require(type.kind == TypeKind::Matrix && type.components == matrix.rows() &&
                type.bit_size == b.bit_size(matrix.column[0]),
            "the result type does not fit the operands");
    set_result(Values(matrix.column.data(), matrix.columns));
}

Matrix Reader::transpose(const Matrix& matrix) {
    Matrix result;
    for (; result.columns < matrix.rows(); ++result.columns) {
        Columns row;
        for (unsigned i = 0; i < matrix.columns; ++i)
            row[i] = matrix.column[i].channel(result.columns);
        result.column[result.columns] = b.vec(Values(row.data(), matrix.columns));
    }
    return result;
}

// The last column comes first: a point's w is often 1, and that column then starts the chain of multiply-adds for free.
Value Reader::matrix_times_vector(const Matrix& matrix, Value vector) {
    require(vector.components() == matrix.columns && b.bit_size(vector) == b.bit_size(matrix.column[0]),
            "the operands' sizes differ");
    Value sum;
    for (unsigned i = matrix.columns; i-- > 0;) {
        const Value product = b.fmul(matrix.column[i], vector.channel(i));
        sum = sum ? b.fadd(product, sum) : product;
    }
    return sum;
}

// The determinant of the columns and rows in two masks, by expansion along the first column. Value numbering shares
// the smaller minors.
Value Reader::minor(const Matrix& matrix, unsigned columns, unsigned rows) {
    const Value column = matrix.column[std::countr_zero(columns)];
    const unsigned other_columns = columns & (columns - 1);
    if (other_columns == 0)
        return column.channel(std::countr_zero(rows));
    Value sum;
    bool negative = false;
    for_each_bit(rows, [&](unsigned row) {
        const Value term = b.fmul(column.channel(row), minor(matrix, other_columns, rows & ~(1U << row)));
        sum = !sum ? term : negative ? b.fsub(sum, term) : b.fadd(sum, term);
        negative = !negative;
    });
    return sum;
}

Value Reader::determinant(const Matrix& matrix) {
    require(matrix.rows() == matrix.columns, "the matrix is not square");
    const auto all = unsigned(low_mask(matrix.columns));
    return minor(matrix, all, all);
}

Matrix Reader::inverse(const Matrix& matrix) {
    const Value scale = b.frcp(determinant(matrix));
    const auto all = unsigned(low_mask(matrix.columns));
    Matrix result = matrix;
    for (unsigned column = 0; column < matrix.columns; ++column) {
        const Value cofactors = for_each_component(b, matrix.column[0], [&](Value, unsigned row) {
            const Value cofactor = minor(matrix, all & ~(1U << row), all & ~(1U << column));
            return (row + column) % 2 != 0 ? b.fneg(cofactor) : cofactor;
        });
        result.column[column] = b.fmul(cofactors, scale);
    }
    return result;
}

} // namespace tepui::spirv
